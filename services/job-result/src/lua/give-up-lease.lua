-- Ends a publisher's lease at once, so that no more runs are sent to it. The next heartbeat reaps it.
--
-- input    lease

redis.call('ZADD', key('leases'), 'XX', 0, input.lease)
