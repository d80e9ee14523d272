/**
 * Makes `instanceof type` hold for instances of another copy of the class. A user's provider module has its own copy of
 * the kit, and errors pass between it and the driver in both directions. Released kits rely on `name`: never change it.
 */
export function brand(type: abstract new (...parameters: never[]) => Error, name: string): void {
  const key = Symbol.for(`mcm-driver.${name}`);
  Object.defineProperty(type.prototype, key, { value: true });
  Object.defineProperty(type, Symbol.hasInstance, {
    // A subclass inherits this method, and must not accept every instance of its parent.
    value(this: unknown, value: unknown): boolean {
      return this === type ? key in Object(value) : Function.prototype[Symbol.hasInstance].call(this, value);
    },
  });
}
