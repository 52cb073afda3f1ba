-- Puts a session in the place of a link, so that the link works only once.
--
-- input    linkHash; hash, id and address: the new session's; ttlMs; limit
-- returns  the session as stored, or nil if the link does not work

-- @include ./sessions.lua

local session = read_session(input.linkHash)
if not session_works(session) or not session.isLink then
  return nil
end
delete_session(input.linkHash)
session.isLink, session.hash, session.id, session.address = nil, input.hash, input.id, input.address
return add_session(session, input.ttlMs, input.limit)
