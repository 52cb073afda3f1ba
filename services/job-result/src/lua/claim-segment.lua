-- Reads the next segment that is due to move. Its job is given to another replica only if this one has not recorded
-- the segment within `claimMs`. Should both move it, no harm is done.
--
-- input    claimMs; segmentBytes
-- returns  nothing, or { the job's id, { { id, event, payload }... } }, with no events if that job is done

-- @include ./read-stream.lua

local id = redis.call('ZRANGEBYSCORE', key('unmoved'), 0, now, 'LIMIT', 0, 1)[1]
if not id then
  return nil
end
local rows = read_stream(key('job', id, 'events'), '0-0', function(cursor, fields)
  local number = cjson.decode(fields[2]).payload
  local payload = number and redis.call('HGET', key('job', id, 'payloads'), number)
  return { cursor, fields[2], payload or false }, #fields[2] + #(payload or '')
end, { entries = 4000, bytes = input.segmentBytes })

if #rows == 0 then
  redis.call('ZREM', key('unmoved'), id)
else
  redis.call('ZADD', key('unmoved'), now + input.claimMs, id)
end
return { id, rows }
