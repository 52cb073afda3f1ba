-- Ends a replica's claim.
--
-- input    replica; kind; id; at: when the item is next due, if it ever is

-- @include ./work.lua

local name = input.kind .. ':' .. input.id
if redis.call('HGET', key('claimants'), name) ~= input.replica then
  return
elseif unclaim(name) then
  enqueue(input.kind, input.id)
elseif input.at then
  enqueue(input.kind, input.id, input.at)
end
