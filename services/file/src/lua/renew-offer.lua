-- Records that the sender of an offer is still there.
--
-- input    id: the grant's; member: the delivery's, or "" for a push
--
-- offers:ID   hash: member -> when its offer was last renewed

if redis.call('EXISTS', key('grant', input.id)) == 1 then
  redis.call('HSET', key('offers', input.id), input.member, now)
end
