# Sample rules for compare.py: one for the whole shop, and one for each of its files.
conventions:
  - paths: ["src/**"]
    rule: Use named exports, and give each exported function a return type.
  - paths: ["src/cart.ts"]
    rule: Never change a cart in place; return a new one.
  - paths: ["src/pricing.ts"]
    rule: Round amounts of money with round2, once, at the end.
  - paths: ["src/products.ts"]
    rule: Never change or reuse a product's id.
  - paths: ["src/utils.ts"]
    rule: Helpers are pure and import nothing from the shop.
  - paths: ["src/index.ts"]
    rule: Show every price to customers through formatPrice.
