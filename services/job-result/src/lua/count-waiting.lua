-- returns  how many runs are queued or held

return tonumber(redis.call('GET', key('waiting'))) or 0
