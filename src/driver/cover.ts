/** Chooses which kept cloud resources to release (delete), so that another Machine's create gets the quota it lacks. */
import { type Part, type Shortage, shareOf } from "../kit/parts.js";
import { sum } from "../support/sum.js";

/** A cloud resource that is kept for a waiting Machine, and that may be released. */
export interface Offer {
  machine: string;
  part: Part;
}

/**
 * Returns the fewest offers that end the shortages, or none if that is impossible. Shortages in different scopes are
 * alternatives, such as two datastores, so it is enough to end those of one scope.
 */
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

/**
 * Returns offers that together end every shortage, or none, since releasing less would help nobody. A shortage of
 * unknown size takes one offer.
 */
function coverAll(offers: readonly Offer[], shortages: readonly Shortage[]): Offer[] {
  const chosen: Offer[] = [];
  for (const shortage of shortages) {
    const share = ({ part }: Offer): number => shareOf([part], shortage);
    const left = offers.filter((one) => !chosen.includes(one) && share(one) > 0).sort((a, b) => share(a) - share(b));
    let lack = Math.max(shortage.amount ?? 0, Number.MIN_VALUE) - sum(chosen.map(share));
    while (lack > 0) {
      // Take the smallest offer that is enough. If none is, or the amount is unknown, -1 takes the largest.
      const enough = shortage.amount === undefined ? -1 : left.findIndex((one) => share(one) >= lack);
      const [next] = left.splice(enough, 1);
      if (!next) return [];
      chosen.push(next);
      lack -= share(next);
    }
  }
  return chosen;
}
