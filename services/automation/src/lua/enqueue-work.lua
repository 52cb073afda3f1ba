-- input    kind; id; afterMs

-- @include ./work.lua

enqueue(input.kind, input.id, clock_of(input.kind) + input.afterMs)
