-- returns  { how many jobs have output that is to move, 1 if some of it is due }

return { redis.call('ZCARD', key('unmoved')), #redis.call('ZRANGEBYSCORE', key('unmoved'), 0, now, 'LIMIT', 0, 1) }
