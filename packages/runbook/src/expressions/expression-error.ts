/** An expression that is malformed, or that has no value. The message says which, for people. */
export class ExpressionError extends Error {
  override readonly name = "ExpressionError";
}
