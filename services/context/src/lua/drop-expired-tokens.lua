-- Deletes tokens a day after they expire. Until then, whoever uses one is told that it has expired.

-- @include ./tokens.lua

for _, token in ipairs(all_tokens()) do
  if token.expiresAt and (token.deadline or token.expiresAt) < now - 86400000 then
    delete_token(token)
  end
end
