-- Records that a token with a scope has uploaded a content, and so may use it in jobs.
--
-- input    hash; token
--
-- uploaders:SHA256   set: the uids of such tokens, until the content is deleted

redis.call('SADD', key('uploaders', input.hash), input.token)
