"""The field method: one smooth displacement for each batch, fitted in linear time."""
