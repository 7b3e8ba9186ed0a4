"""One benchmark a module, each with a `main()`."""
