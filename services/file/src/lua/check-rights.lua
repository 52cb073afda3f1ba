-- input    id; rights
-- returns  1 if the grant has them all, else 0

for _, right in ipairs(input.rights) do
  if redis.call('SISMEMBER', key('grant', input.id), right) == 0 then
    return 0
  end
end
-- Collecting a large pull can go on long after its job has ended.
if input.rights[1]:match('^collect:') then
  redis.call('ZADD', key('grants'), 'XX', now, input.id)
  redis.call('ZADD', key('sensitive-grants'), 'XX', now, input.id)
end
return 1
