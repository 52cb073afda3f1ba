-- Applies one message from a publisher.
--
-- input    lease; opening: true in its first message; delivered: ids of orders that it has been given;
--          attachments, reports, detachments and heartbeat, as in RelayRequest; graceMs; limits;
--          fullWaitMs: how long output may wait for room in a full Redis
-- blobs    pieces of output, and outcomes
-- returns  { an ack for each report, ended, 1 if some output was left waiting }
-- refuses  UNAVAILABLE if the lease has run out, for then its agents have been taken for away
-- emits    finished, stopped

-- @include @muster/runtime/lua/leases.lua
-- @include ./runs.lua
-- @include ./links.lua
-- @include ./reports.lua
-- @include ./rollout.lua
-- @include ./plays.lua

local lease = input.lease
if not input.opening and lease_renewed_at(lease) == 0 then
  return refuse('UNAVAILABLE', 'the lease of this publisher has run out')
end

-- This is the first write, and it adds data. So `redis_is_full` is true whenever Redis is.
local uptime_ms = renew_lease(lease)
if input.opening or (input.heartbeat and not input.heartbeat.admitting) then
  restart_uptime()
  uptime_ms = 0
end

for _, id in ipairs(input.delivered) do
  redis.call('XDEL', key('lease', lease, 'orders'), id)
end
for _, attachment in ipairs(input.attachments) do
  attach(lease, attachment)
end
local acks = {}
for i, report in ipairs(input.reports) do
  acks[i] = store_report(lease, report)
end
for _, detachment in ipairs(input.detachments) do
  detach(lease, detachment.uid, detachment.connection, detachment.removed)
end
if input.heartbeat then
  enforce_deadlines(uptime_ms, input.graceMs)
  load_rested_jobs()
  give_up_on_silent_plays(uptime_ms)
end

commit()
return { acks, ended, output_waits and 1 or 0 }
