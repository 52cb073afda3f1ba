-- Notes that a token with a scope has shown that it has a content.
--
-- input    hash; token
--
-- uploaders:SHA256   set: the uids of such tokens, until the content is deleted

redis.call('SADD', key('uploaders', input.hash), input.token)
