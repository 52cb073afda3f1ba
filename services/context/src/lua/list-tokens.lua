-- returns  every token that still works

-- @include ./tokens.lua

local found = {}
for _, token in ipairs(all_tokens()) do
  if works(token) then
    table.insert(found, cjson.encode(token))
  end
end
return found
