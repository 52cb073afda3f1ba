-- input    owner
-- returns  the name of any one schedule that depends on that owner, or nil

return redis.call('SRANDMEMBER', key('owner', input.owner))
