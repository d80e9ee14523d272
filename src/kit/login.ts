/** One login for all calls with a credential. Unauthenticated is how both a login and a request say "rejected". */
import { type Cache, createCache } from "../support/cache.js";
import { type Clock, MINUTE } from "../support/clock.js";
import { abortable } from "../support/signals.js";
import { DriverError } from "./errors.js";

/** Clouds lock an account after a few rejections: vCenter, by default, after five in three minutes. */
const BACK_OFF_MS = MINUTE;

export interface LoginOptions<Token> {
  /** Serves every caller, so it runs under the runtime's signal. */
  logIn(): Promise<Token>;
  /** For how long the token is handed out. Default: until a request is rejected with it. */
  usableMs?: (token: Token) => number;
  /** `logIn` asks nobody, as for an API key, so a rejected request is a rejected login. */
  isStatic?: boolean;
}

export class Login<Token> {
  readonly #clock: Clock;
  readonly #options: LoginOptions<Token>;
  readonly #tokens: Cache<Token>;
  #latest: Token | undefined;
  #rejection: { error: DriverError; until: number } | undefined;
  /** A service can reject even a new token, and must not cause a login for every call. */
  #renewsFrom = Number.NEGATIVE_INFINITY;

  constructor(clock: Clock, options: LoginOptions<Token>) {
    this.#clock = clock;
    this.#options = options;
    this.#tokens = createCache(clock, options.usableMs ?? Number.POSITIVE_INFINITY);
  }

  /** The token of the last login, for logging out. */
  get latest(): Token | undefined {
    return this.#latest;
  }

  async token(signal: AbortSignal): Promise<Token> {
    if (this.#rejection && this.#clock.now() < this.#rejection.until) throw this.#rejection.error;
    return abortable(
      this.#tokens.get("", () => this.#logIn()),
      signal,
    );
  }

  /** Runs `work`, and once more after a new login if it is rejected. That had no effect, so even a write can repeat. */
  async use<T>(signal: AbortSignal, work: (token: Token) => Promise<T>): Promise<T> {
    const token = await this.token(signal);
    try {
      return await work(token);
    } catch (caught) {
      if (!isRejection(caught) || this.#clock.now() < this.#renewsFrom) throw caught;
      if (this.#options.isStatic) throw this.#backOff(caught);
      this.#tokens.drop("", token);
    }
    return work(await this.token(signal)).catch((caught) => {
      if (isRejection(caught)) this.#renewsFrom = this.#clock.now() + BACK_OFF_MS;
      throw caught;
    });
  }

  async #logIn(): Promise<Token> {
    try {
      this.#latest = await this.#options.logIn();
      return this.#latest;
    } catch (caught) {
      if (isRejection(caught)) throw this.#backOff(caught);
      // The request that needs the login has not been sent.
      const error = DriverError.from(caught);
      throw error.outcomeUnknown ? error.with({ outcomeUnknown: false }) : caught;
    }
  }

  #backOff(error: DriverError): DriverError {
    this.#rejection = { error, until: this.#clock.now() + BACK_OFF_MS };
    return error;
  }
}

function isRejection(caught: unknown): caught is DriverError {
  return caught instanceof DriverError && caught.code === "Unauthenticated";
}
