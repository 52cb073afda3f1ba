-- Stores the steady clock, for the service's other replicas and for its next start.
--
-- returns  the steady time

redis.call('HSET', key('clock'), 'steady', now, 'wall', wall)
return now
