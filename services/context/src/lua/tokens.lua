-- Tokens. Only the hash of a secret is ever stored.
--
-- tokens        hash: SHA-256 of the secret -> the token, as JSON
-- token-names   hash: name -> SHA-256 of the secret

-- A token stops working on its date, or when it has had its time if the clock was set back meanwhile.
local function is_expired(token)
  return token.expiresAt ~= nil and (token.expiresAt <= wall or (token.deadline or math.huge) <= now)
end

local function works(token)
  return not is_expired(token) and token.usesLeft ~= 0
end

local function token_named(name)
  local hash = redis.call('HGET', key('token-names'), name)
  return hash and read_json(key('tokens'), hash) or nil
end

local function all_tokens()
  local tokens = {}
  for i, text in ipairs(redis.call('HVALS', key('tokens'))) do
    tokens[i] = cjson.decode(text)
  end
  return tokens
end

local function add_token(token)
  token.createdAt = wall
  write_json(key('tokens'), token.hash, token)
  redis.call('HSET', key('token-names'), token.name, token.hash)
end

local function delete_token(token)
  redis.call('HDEL', key('tokens'), token.hash)
  redis.call('HDEL', key('token-names'), token.name)
end
