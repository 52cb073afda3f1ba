/** Reads the first message of a stream, and leaves the others for a loop. */
export async function firstAndRest<Item>(all: AsyncIterable<Item>): Promise<[Item | undefined, AsyncIterable<Item>]> {
  const iterator = all[Symbol.asyncIterator]();
  const { done, value } = await iterator.next();
  return [done ? undefined : value, { [Symbol.asyncIterator]: () => iterator }];
}
