-- input    name
-- returns  1, or 0 if there is no such runbook

-- @include ./work.lua

replace_hold(key('runbook', input.name), nil)
redis.call('ZREM', key('runbooks'), input.name)
redis.call('SREM', key('failing'), input.name, input.name .. ' check')
return redis.call('UNLINK', key('runbook', input.name))
