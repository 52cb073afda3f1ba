-- input    id; rights
-- returns  1 if the grant has them all, else 0

for _, right in ipairs(input.rights) do
  if redis.call('SISMEMBER', key('grant', input.id), right) == 0 then
    return 0
  end
end
return 1
