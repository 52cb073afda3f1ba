-- input    id; member: as for renew-offer.lua
-- returns  how many milliseconds ago the offer was last renewed, or nothing if it never was

local renewed = redis.call('HGET', key('offers', input.id), input.member)
return renewed and now - renewed
