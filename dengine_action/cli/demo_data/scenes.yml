# The replies are model-written recordings. Everything else in the demo really runs.
- heading: A green change
  request: Make addToCart throw a RangeError unless the quantity is a positive integer
  outcome: green
  replies:
    select: src/cart.ts
    propose: |
      src/cart.ts
      <<<<<<< SEARCH
        const product = findProduct(productId);
      =======
        if (!Number.isInteger(quantity) || quantity <= 0) {
          throw new RangeError(`Quantity must be a positive integer: ${quantity}`);
        }
        const product = findProduct(productId);
      >>>>>>> REPLACE

- heading: A red one, which the gate stops (repairs are off)
  request: Let formatPrice take the currency symbol
  outcome: red
  replies:
    select: src/utils.ts
    propose: |
      src/utils.ts
      <<<<<<< SEARCH
      export function formatPrice(amount: number): string {
        return `${amount.toFixed(2)} €`;
      =======
      export function formatPrice(amount: number, symbol: string): string {
        return `${amount.toFixed(2)} ${symbol}`;
      >>>>>>> REPLACE

- heading: Nothing to do
  request: Add a helper that limits a number to a range between a minimum and a maximum
  outcome: no_change
  replies:
    select: src/utils.ts
    propose: NO_CHANGE clamp(value, min, max) in src/utils.ts already does this.

- heading: A rename, made by the compiler with no model at all
  request: Rename TAX_RATE to VAT_RATE
  outcome: green
  replies: {}
