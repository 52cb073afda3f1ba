-- Reading a stream from a cursor, in pages that are bounded in entries and in bytes.

local USUAL_PAGE = { entries = 500, bytes = 128 * 1024 }

-- `expand(id, fields)` returns a row and its size, or nothing to leave the entry out.
-- Returns the rows, the new cursor, and 1 if there may be more.
local function read_stream(stream, cursor, expand, page)
  page = page or USUAL_PAGE
  local entries = redis.call('XRANGE', stream, cursor, '+', 'COUNT', page.entries)
  local rows, bytes = {}, 0
  for _, entry in ipairs(entries) do
    if entry[1] ~= cursor then
      local row, size = expand(entry[1], entry[2])
      bytes = bytes + (size or 0)
      if bytes > page.bytes and #rows > 0 then
        return rows, cursor, 1
      end
      rows[#rows + 1] = row
      cursor = entry[1]
    end
  end
  return rows, cursor, #entries == page.entries and 1 or 0
end
