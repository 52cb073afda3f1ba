-- input    uid
-- returns  the member's id, or nil

local member = load_member(input.uid)
return member and member.id
