-- Deletes a token.
--
-- input    name
-- refuses  NOT_FOUND; FAILED_PRECONDITION if no administrator would be left

-- @include ./tokens.lua

local function is_lasting_admin(token)
  return token.role == 'admin' and not token.expiresAt and not token.scope
end

local token = token_named(input.name)
if not token then
  return refuse('NOT_FOUND', 'there is no token named ' .. input.name)
end
if is_lasting_admin(token) then
  local admins = 0
  for _, other in ipairs(all_tokens()) do
    admins = admins + (is_lasting_admin(other) and 1 or 0)
  end
  if admins == 1 then
    return refuse('FAILED_PRECONDITION',
      input.name .. ' is the last admin token with no expiry and no scope: create another before you revoke it')
  end
end
delete_token(token)
