/** Writes an ISO 9660 image (ECMA-119) of one small directory, with Joliet names, which keep their case and hyphens. */

const SECTOR = 2048;
/** After 16 empty sectors come the two volume descriptors and their terminator. */
const FIRST_DESCRIPTOR = 16;
/** Each of the two name trees then has its path table in both byte orders, and its root directory. */
const FIRST_TREE = 19;
const TREE_SECTORS = 3;
const FIRST_FILE = FIRST_TREE + 2 * TREE_SECTORS;
/** Readers probe beyond the end of a small image for other formats, and some treat the read error as a bad disc. */
const PADDING_SECTORS = 16;
const PATH_TABLE_BYTES = 10;

interface Extent {
  sector: number;
  bytes: number;
}

interface Tree {
  descriptorType: number;
  /** The escape sequence that tells readers the tree's character set. */
  escape: string;
  encode(text: string): Buffer;
  fileName(name: string): string;
}

const TREES: Tree[] = [
  {
    descriptorType: 1,
    escape: "",
    encode: (text: string): Buffer => Buffer.from(text, "ascii"),
    fileName: (name: string): string => `${name.toUpperCase().replace(/\W/g, "_")}.;1`,
  },
  {
    descriptorType: 2,
    escape: "%/E",
    encode: (text: string): Buffer => Buffer.from(text, "utf16le").swap16(),
    fileName: (name: string): string => name,
  },
];

/** The same input gives the same bytes: the image holds no clock time. */
export function writeIso(label: string, files: Record<string, Buffer>): Buffer {
  let next = FIRST_FILE;
  const entries = Object.entries(files)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, content]) => {
      const sector = next;
      next += Math.ceil(content.length / SECTOR);
      return { name, content, sector, bytes: content.length };
    });
  const image = Buffer.alloc((next + PADDING_SECTORS) * SECTOR);
  const sectorAt = (sector: number): Buffer => image.subarray(sector * SECTOR, (sector + 1) * SECTOR);

  for (const [index, tree] of TREES.entries()) {
    const tables = FIRST_TREE + index * TREE_SECTORS;
    const root = { sector: tables + 2, bytes: SECTOR };
    writeDescriptor(sectorAt(FIRST_DESCRIPTOR + index), tree, label, image.length / SECTOR, tables, root);
    // One entry: name length 1, the root's sector, parent 1.
    sectorAt(tables).set([1, 0, root.sector, 0, 0, 0, 1, 0]);
    sectorAt(tables + 1).set([1, 0, 0, 0, 0, root.sector, 0, 1]);
    const dots = [0, 1].map((name) => record(Buffer.of(name), root, true));
    const records = entries.map((entry) => record(tree.encode(tree.fileName(entry.name)), entry, false));
    sectorAt(root.sector).set(Buffer.concat([...dots, ...records]));
  }
  writeHeader(sectorAt(FIRST_DESCRIPTOR + TREES.length), 255);
  for (const { content, sector } of entries) image.set(content, sector * SECTOR);
  return image;
}

function writeHeader(sector: Buffer, type: number): void {
  sector.set([type, ...Buffer.from("CD001"), 1]);
}

function writeDescriptor(sector: Buffer, tree: Tree, label: string, size: number, tables: number, root: Extent): void {
  writeHeader(sector, tree.descriptorType);
  sector.fill(tree.encode(" "), 8, 72).set(tree.encode(label), 40);
  writeBothEndian(sector, 80, 4, size);
  sector.write(tree.escape, 88);
  writeBothEndian(sector, 120, 2, 1); // discs in the set
  writeBothEndian(sector, 124, 2, 1); // this disc's number
  writeBothEndian(sector, 128, 2, SECTOR);
  writeBothEndian(sector, 132, 4, PATH_TABLE_BYTES);
  sector.writeUInt32LE(tables, 140);
  sector.writeUInt32BE(tables + 1, 148);
  sector.set(record(Buffer.of(0), root, true), 156);
  sector.fill(tree.encode(" "), 190, 702); // set, publisher, preparer and application: none
  for (const field of [702, 739, 776]) sector.fill(tree.encode(" "), field, field + 37); // three file names: none
  for (const field of [813, 830, 847, 864]) sector.fill("0", field, field + 16); // four dates: not specified
  sector[881] = 1; // version of the directory records
}

function record(name: Buffer, { sector, bytes }: Extent, isDirectory: boolean): Buffer {
  const length = 33 + name.length;
  const entry = Buffer.alloc(length + (length % 2));
  entry[0] = entry.length;
  writeBothEndian(entry, 2, 4, sector);
  writeBothEndian(entry, 10, 4, bytes);
  entry.set([100, 1, 1], 18); // recorded on 2000-01-01
  entry[25] = isDirectory ? 2 : 0;
  writeBothEndian(entry, 28, 2, 1); // on the first disc
  entry[32] = name.length;
  entry.set(name, 33);
  return entry;
}

function writeBothEndian(buffer: Buffer, offset: number, width: number, value: number): void {
  buffer.writeUIntLE(value, offset, width);
  buffer.writeUIntBE(value, offset + width, width);
}
