-- Reads a page of the log of changes.
--
-- input    cursor: the id of the last entry that the reader has, or "" for the end of the log
-- returns  { the new cursor, 1 if there may be more, { { id, { name, value... } }... } }
-- refuses  OUT_OF_RANGE if the cursor is not in the log, because it was trimmed or Redis lost it

-- @include ./change-log.lua

local PAGE_ENTRIES = 200
local PAGE_BYTES = 128 * 1024

if input.cursor == '' then
  -- An empty log gets an entry, so that there is a cursor whose loss can be seen.
  local last = redis.call('XREVRANGE', key('changes'), '+', '-', 'COUNT', 1)[1]
  return { last and last[1] or log_change('begun'), 0, {} }
end

local entries = redis.call('XRANGE', key('changes'), input.cursor, '+', 'COUNT', PAGE_ENTRIES)
if not entries[1] or entries[1][1] ~= input.cursor then
  return refuse('OUT_OF_RANGE', 'the log of changes no longer has the cursor ' .. input.cursor)
end
local page, bytes = {}, 0
for i = 2, #entries do
  page[i - 1] = entries[i]
  bytes = bytes + #table.concat(entries[i][2])
  if bytes > PAGE_BYTES then
    return { entries[i][1], 1, page }
  end
end
return { entries[#entries][1], #entries == PAGE_ENTRIES and 1 or 0, page }
