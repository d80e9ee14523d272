/** The changes to a VM's network cards. */
import { type Element, type Fields, typed } from "./api/xml.js";

const CARD_TYPES = /^Virtual(E1000e?|PCNet32|Vmxnet\w*|SriovEthernetCard)$/;
/** The fields in which the different kinds of backing name their network. */
const NETWORK_NAMES = ["deviceName", "port.portgroupKey", "opaqueNetworkId"];
/**
 * Clears a card's identity, so that vCenter picks a new MAC address. Only an empty `externalId` removes an NSX port.
 */
const NO_IDENTITY = { addressType: "assigned", macAddress: undefined, externalId: "" };

export function cardsOf(devices: readonly Element[]): Element[] {
  return devices.filter(({ type }) => CARD_TYPES.test(type));
}

export function isPluggedInto(devices: readonly Element[], backing: Element): boolean {
  const present = cardsOf(devices)[0]?.at("backing");
  return NETWORK_NAMES.every((path) => !backing.at(path) || backing.at(path)?.text === present?.at(path)?.text);
}

/**
 * The device change that connects the first card to a network. As in upstream, a template without a card gets an E1000.
 */
export function cardChange(devices: readonly Element[], backing: Element): Fields {
  const connectable = { startConnected: true, allowGuestControl: true, connected: false };
  const [card] = cardsOf(devices);
  if (card) return { operation: "edit", device: card.with({ backing, connectable, ...NO_IDENTITY }) };
  return {
    operation: "add",
    device: typed("VirtualE1000", { key: -1, backing, connectable, addressType: "generated" }),
  };
}

/**
 * The device changes for a clone. Cards after the first stay on their networks, but lose the template's MAC address and
 * port.
 */
export function cardChangesForClone(devices: readonly Element[], backing: Element): Fields[] {
  const pinned = cardsOf(devices)
    .slice(1)
    .filter((card) => card.at("addressType")?.text.toLowerCase() === "manual" || card.at("externalId")?.text);
  const unpinned = pinned.map((card) => {
    const port = card.at("backing.port")?.with({ portKey: undefined, connectionCookie: undefined });
    return { operation: "edit", device: card.with({ backing: card.at("backing")?.with({ port }), ...NO_IDENTITY }) };
  });
  return [cardChange(devices, backing), ...unpinned];
}
