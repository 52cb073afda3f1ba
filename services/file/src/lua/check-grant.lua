-- input    id; uid; hash
-- returns  1 if the grant names both the member and the content, else 0

local grant = key('grant', input.id)
return redis.call('SISMEMBER', grant, 'member:' .. input.uid) * redis.call('SISMEMBER', grant, 'content:' .. input.hash)
