-- returns  { { name, 1 if it is active, address }... }

-- @include ./reactors.lua

local reactors = {}
for i, name in ipairs(redis.call('HKEYS', key('reactors'))) do
  local reactor = load_reactor(name)
  reactors[i] = { name, reactor.heldUntil > now and 1 or 0, reactor.address }
end
return reactors
