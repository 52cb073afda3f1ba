-- input    name
-- returns  the module as JSON, or nothing

return redis.call('HGET', key('modules'), input.name)
