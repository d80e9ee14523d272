/** Chooses which kept parts to give up for a shortage. */
import { type Part, type Shortage, shareOf } from "../kit/parts.js";
import { sum } from "../support/sum.js";

/** A part that a waiting Machine keeps, and that could go. */
export interface Offer {
  machine: string;
  part: Part;
}

/** Shortages in different scopes are alternatives, such as two datastores, so one scope is enough. */
export function fewestThatCover(offers: readonly Offer[], shortages: readonly Shortage[]): Offer[] {
  const choices = [...new Set(shortages.map(({ scope }) => scope))]
    .map((scope) =>
      coverAll(
        offers,
        shortages.filter((one) => one.scope === scope),
      ),
    )
    .filter((choice) => choice.length > 0);
  return choices.sort((a, b) => a.length - b.length)[0] ?? [];
}

/** None unless they cover every shortage, since less would help nobody. A lack of unknown size takes one part. */
function coverAll(offers: readonly Offer[], shortages: readonly Shortage[]): Offer[] {
  const chosen: Offer[] = [];
  for (const shortage of shortages) {
    const share = ({ part }: Offer): number => shareOf([part], shortage);
    const left = offers.filter((one) => !chosen.includes(one) && share(one) > 0).sort((a, b) => share(a) - share(b));
    let lack = Math.max(shortage.amount ?? 0, Number.MIN_VALUE) - sum(chosen.map(share));
    while (lack > 0) {
      // The smallest that is enough, or else the largest.
      const enough = shortage.amount === undefined ? -1 : left.findIndex((one) => share(one) >= lack);
      const [next] = left.splice(enough, 1);
      if (!next) return [];
      chosen.push(next);
      lack -= share(next);
    }
  }
  return chosen;
}
