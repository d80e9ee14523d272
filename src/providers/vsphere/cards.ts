/** The changes to a VM's network cards. */
import { type Element, type Fields, typed } from "./api/xml.js";

const CARD_TYPES = /^Virtual(E1000e?|PCNet32|Vmxnet\w*|SriovEthernetCard)$/;
/** Where each kind of backing names its network. */
const NETWORK_NAMES = ["deviceName", "port.portgroupKey", "opaqueNetworkId"];
/** vCenter then picks a MAC address. Only an empty value takes NSX's port off. */
const NO_IDENTITY = { addressType: "assigned", macAddress: undefined, externalId: "" };

export function cardsOf(devices: readonly Element[]): Element[] {
  return devices.filter(({ type }) => CARD_TYPES.test(type));
}

export function isPluggedInto(devices: readonly Element[], backing: Element): boolean {
  const present = cardsOf(devices)[0]?.at("backing");
  return NETWORK_NAMES.every((path) => !backing.at(path) || backing.at(path)?.text === present?.at(path)?.text);
}

/** The device change that plugs the first card into a network. A template without a card gets upstream's E1000. */
export function cardChange(devices: readonly Element[], backing: Element): Fields {
  const connectable = { startConnected: true, allowGuestControl: true, connected: false };
  const [card] = cardsOf(devices);
  if (card) return { operation: "edit", device: card.with({ backing, connectable, ...NO_IDENTITY }) };
  return {
    operation: "add",
    device: typed("VirtualE1000", { key: -1, backing, connectable, addressType: "generated" }),
  };
}

/** The device changes of a clone. Its further cards stay on their networks, but not on the template's address or port. */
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
