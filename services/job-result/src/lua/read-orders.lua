-- Reads the orders for a publisher's agents.
--
-- input    lease; cursor
-- returns  { { { id, kind, connections, job, invocation, route }... }, the new cursor, 1 if there may be more }
--          The job is nil if it has expired, and the invocation unless the order is to start.

-- @include ./read-stream.lua

return {
  read_stream(key('lease', input.lease, 'orders'), input.cursor, function(id, fields)
    local job, kind, connections = key('job', fields[2]), fields[4], fields[6]
    local invocation = kind == 'start' and redis.call('HGET', job, 'invocation')
    return { id, kind, connections, redis.call('HGET', job, 'job'), invocation, fields[8] }, #connections + #fields[8] + #(invocation or '')
  end)
}
