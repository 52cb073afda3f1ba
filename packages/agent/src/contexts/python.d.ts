/** The bundler and the test runner both load a Python file as its text. */
declare module "*.py" {
  const source: string;
  export default source;
}
