-- Stores a session, or a link.
--
-- input    session; ttlMs; limit: how many one person or token may have
-- returns  the session as stored
-- refuses  UNAUTHENTICATED if the token or the session that it comes from no longer works

-- @include ./sessions.lua

local session = input.session
if not session_works(session) then
  return refuse('UNAUTHENTICATED', session.name .. ' is no longer signed in')
end
return add_session(session, input.ttlMs, input.limit)
