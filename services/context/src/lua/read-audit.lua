-- input    cursor: the id to begin at, or ""; oldestFirst; sinceMs: no older entry is wanted; count
-- returns  { { id, { 'entry', entry, 'members', members... } }... }, with the cursor's own entry first if it is still there
--
-- An id is never earlier than its entry's time, so it can bound that time from below. It cannot from above.

local oldest = string.format('%.0f', input.sinceMs)
if input.oldestFirst then
  local is_cursor_later = input.cursor ~= '' and tonumber(input.cursor:match('%d+')) >= input.sinceMs
  return redis.call('XRANGE', key('audit'), is_cursor_later and input.cursor or oldest, '+', 'COUNT', input.count)
end
return redis.call('XREVRANGE', key('audit'), input.cursor ~= '' and input.cursor or '+', oldest, 'COUNT', input.count)
