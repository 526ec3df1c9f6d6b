-- Edits flow.kdl as a user would, and prints what Neovim showed as JSON.
local seen = {}

local function wait_for(what, condition)
  assert(vim.wait(20000, condition, 10), 'waited in vain for ' .. what)
end

local function ask(method)
  local params = vim.lsp.util.make_position_params(0, 'utf-16')
  local _, answer = next(vim.lsp.buf_request_sync(0, 'textDocument/' .. method, params, 20000))
  return answer.result
end

vim.cmd.edit('flow.kdl')
wait_for('a diagnostic', function() return #vim.diagnostic.get(0) == 1 end)
local mark = vim.diagnostic.get(0)[1]
vim.api.nvim_win_set_cursor(0, { mark.lnum + 1, mark.col })
seen.marked = vim.api.nvim_get_current_line():sub(mark.col + 1, mark.end_col)

vim.lsp.buf.code_action({ apply = true })
wait_for('the fix', function() return #vim.diagnostic.get(0) == 0 end)
seen.fixed = vim.api.nvim_get_current_line()
seen.hover = ask('hover').contents.value

vim.cmd.write()
vim.fn.search('merge.md')
vim.lsp.buf.definition()
wait_for('the prompt', function() return vim.bo.filetype == 'markdown' and #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
seen.jumped_to = vim.fn.expand('%:t')

vim.api.nvim_set_current_line('{% if verdict. ')
vim.api.nvim_win_set_cursor(0, { 1, 14 })
seen.offered = vim.tbl_map(function(item) return item.label end, ask('completion'))

io.stdout:write(vim.json.encode(seen))
