-- input    hashes; token
-- returns  those that the token has not uploaded

local others = {}
for _, hash in ipairs(input.hashes) do
  if redis.call('SISMEMBER', key('uploaders', hash), input.token) == 0 then
    table.insert(others, hash)
  end
end
return others
