-- For metrics.
--
-- returns  { executions that have not ended, schedules }

return { redis.call('ZCARD', key('executions', 'open')), redis.call('ZCARD', key('schedules')) }
