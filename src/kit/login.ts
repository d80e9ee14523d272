/** Shares one login among all calls that use the same credentials. */
import { type Cache, createCache } from "../support/cache.js";
import { type Clock, MINUTE } from "../support/clock.js";
import { abortable } from "../support/signals.js";
import { DriverError } from "./errors.js";

/**
 * How long no login is sent after a rejected one. Clouds lock an account after a few rejections: vCenter, by default,
 * after five in three minutes.
 */
const BACK_OFF_MS = MINUTE;

/** Tells a `Login` how to get a token, and how long the token lasts. */
export interface LoginOptions<Token> {
  /**
   * Logs in, and throws a `DriverError` with the code Unauthenticated if the credentials are rejected. All callers
   * share the result, so use `Runtime.signal` here and not the signal of one call.
   */
  logIn(): Promise<Token>;
  /** For how many milliseconds a new token may be used. Default: until the cloud rejects a request with it. */
  usableMs?: (token: Token) => number;
  /** True if `logIn` sends no request, as with an API key. A rejected request then counts as a rejected login. */
  isStatic?: boolean;
}

/**
 * Logs in once for all calls that use the same credentials, and renews the token when it expires or is rejected. After
 * a rejected login, calls fail with the same error for a minute, so that the cloud does not lock the account. Both a
 * login and a request report a rejection by throwing a `DriverError` with the code Unauthenticated.
 */
export class Login<Token> {
  readonly #clock: Clock;
  readonly #options: LoginOptions<Token>;
  readonly #tokens: Cache<Token>;
  #latest: Token | undefined;
  #rejection: { error: DriverError; until: number } | undefined;
  /**
   * The earliest time at which a rejected request may cause a new login. A service can reject even a new token, and
   * that must not lead to a login for every call.
   */
  #renewsFrom = Number.NEGATIVE_INFINITY;

  constructor(clock: Clock, options: LoginOptions<Token>) {
    this.#clock = clock;
    this.#options = options;
    this.#tokens = createCache(clock, options.usableMs ?? Number.POSITIVE_INFINITY);
  }

  /** The token of the latest successful login, for logging out. Undefined if there has been none. */
  get latest(): Token | undefined {
    return this.#latest;
  }

  /**
   * Returns the current token, and logs in first if there is none. Unlike `use`, it does not handle a rejected token.
   */
  async token(signal: AbortSignal): Promise<Token> {
    if (this.#rejection && this.#clock.now() < this.#rejection.until) throw this.#rejection.error;
    return abortable(
      this.#tokens.get("", () => this.#logIn()),
      signal,
    );
  }

  /**
   * Runs `work` with a token. If `work` throws Unauthenticated, this logs in again and repeats it once. A rejected
   * request has had no effect, so it is safe to repeat even a write.
   */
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
      // Even if the login's outcome is unknown, the caller's own request has certainly not been sent.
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
