-- input    job; uids
-- returns  each of these runs, or nil

return redis.call('HMGET', key('job', input.job, 'runs'), unpack(input.uids))
