-- input    id; withParts
-- returns  nil if there is no such recording, else { its head, { the hashes of its parts, if asked for } }

local head = redis.call('HGET', key('recordings'), input.id)
return head and { head, input.withParts and redis.call('LRANGE', key('recording', input.id), 0, -1) or {} }
