-- Counts bytes against a member's delivery, over all its uploads and all replicas.
--
-- input    id; member; bytes; limit
-- refuses  RESOURCE_EXHAUSTED past the limit; PERMISSION_DENIED if the grant has expired

if redis.call('EXISTS', key('grant', input.id)) == 0 then
  return refuse('PERMISSION_DENIED', 'the job has expired')
end
if redis.call('HINCRBY', key('delivered', input.id), input.member, input.bytes) > input.limit then
  return refuse('RESOURCE_EXHAUSTED', 'this member has sent all that it may in one job')
end
