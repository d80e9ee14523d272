/** Volumes created over a shortage, as an SVG step chart. */
import type { Contestant, Shortages } from "./results.js";

const WIDTH = 720;
const HEIGHT = 340;
const PLOT = { left: 50, right: 550, top: 45, bottom: 290 };
const LEGEND: Record<Contestant["name"], { label: string; colour: string }> = {
  upstream: { label: "stock sidecar", colour: "#c2410c" },
  ours: { label: "mcm-driver", colour: "#1d4ed8" },
  "ours, with-server": { label: "host first (optional)", colour: "#047857" },
};

export function drawChart({ runs, periodSeconds, returnsAt: [seconds = 0] }: Shortages): string {
  const periods = seconds / periodSeconds;
  const curves = Object.entries(runs).map(([name, [longest]]) => ({
    name,
    volumesAt: longest?.volumesAt.filter((time) => time < seconds) ?? [],
  }));
  const most = Math.max(...curves.map(({ volumesAt }) => volumesAt.length), 1);
  const step = Math.ceil(most / 50) * 10;
  const steps = Math.ceil(most / step);
  const x = (time: number): number => Math.round(PLOT.left + ((PLOT.right - PLOT.left) * time) / seconds);
  const y = (count: number): number => Math.round(PLOT.bottom - ((PLOT.bottom - PLOT.top) * count) / (steps * step));

  const rules = upTo(steps).flatMap((index) => [
    `<path d="M${PLOT.left} ${y(index * step)}H${PLOT.right}" stroke="#e5e7eb"/>`,
    text(PLOT.left - 8, y(index * step) + 4, index * step, 'text-anchor="end"'),
  ]);
  const ticks = upTo(periods).map((index) =>
    text(x(index * periodSeconds), PLOT.bottom + 20, (index * periodSeconds) / 60, 'text-anchor="middle"'),
  );
  const lines = curves.flatMap(({ name, volumesAt }) => {
    const { label, colour } = LEGEND[name as Contestant["name"]];
    const rises = volumesAt.toSorted((a, b) => a - b).map((time, index) => `H${x(time)}V${y(index + 1)}`);
    return [
      `<path d="M${x(0)} ${y(0)}${rises.join("")}H${PLOT.right}" fill="none" stroke="${colour}" stroke-width="2.5"/>`,
      text(PLOT.right + 8, y(volumesAt.length) + 4, `${label}: ${volumesAt.length}`, `fill="${colour}"`),
    ];
  });
  const title = "Root volumes created for 10 Machines while the cloud is out of capacity";
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="13">`,
    `<title>${title}</title>`,
    `<rect width="${WIDTH}" height="${HEIGHT}" fill="white"/>`,
    text(PLOT.left, 24, title, 'font-size="15" font-weight="bold"'),
    text(x(seconds / 2), HEIGHT - 10, "minutes", 'text-anchor="middle"'),
    ...rules,
    ...ticks,
    ...lines,
    "</svg>\n",
  ].join("\n");
}

function text(x: number, y: number, content: string | number, attributes: string): string {
  return `<text x="${x}" y="${y}" ${attributes}>${content}</text>`;
}

function upTo(last: number): number[] {
  return Array.from({ length: last + 1 }, (_, index) => index);
}
