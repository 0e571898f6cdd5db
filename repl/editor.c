/* Line editing by readline, and the two file calls that completion and history need. */
#include "program.h"

#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <readline/history.h>
#include <readline/readline.h>

enum { COMPLETER = 2, MOST_LISTED = 120 }; /* the first is an argument's place in read_line */

/* Readline's callbacks carry no context. */
static lua_State *reader;
static char *entered;
static bool finished;

static void on_line(char *line) {
  entered = line;
  finished = true;
  rl_callback_handler_remove();
}

static void list_choices(lua_State *L) {
  char *choices[MOST_LISTED + 3] = {""}; /* readline counts from 1, and wants a null at the end */
  int count = 0, widest = 0;
  while (count <= MOST_LISTED && count < (int)lua_rawlen(L, -1)) {
    lua_rawgeti(L, -1, ++count);
    choices[count] = count > MOST_LISTED ? "..." : (char *)lua_tostring(L, -1);
    lua_pop(L, 1);
    if ((int)strlen(choices[count]) > widest) widest = (int)strlen(choices[count]);
  }
  rl_display_match_list(choices, count, widest);
  rl_forced_update_display();
}

static int on_tab(int count, int key) {
  (void)count, (void)key;
  lua_State *L = reader;
  int top = lua_gettop(L);
  lua_pushvalue(L, COMPLETER);
  lua_pushlstring(L, rl_line_buffer, rl_point);
  bool answered = lua_pcall(L, 1, 3, 0) == LUA_OK;
  if (answered) {
    int erased = (int)lua_tointeger(L, -1);
    lua_pop(L, 1);
    rl_point -= erased;
    if (erased) rl_delete_text(rl_point, rl_point + erased);
  }
  if (answered && lua_rawlen(L, -2) > 0)
    rl_insert_text(lua_tostring(L, -2));
  else if (answered && lua_rawlen(L, -1) > 1)
    list_choices(L);
  else
    rl_ding();
  lua_settop(L, top);
  return 0;
}

static void abandon_line(void) {
  rl_free_line_state();
  rl_callback_sigcleanup();
  rl_callback_handler_remove();
  rl_crlf();
}

static void handle_next_event(void) {
  const int milliseconds = 200; /* a signal just before the wait, or in a worker, doesn't end it */
  struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  if (poll(&input, 1, milliseconds) > 0 && !rl_pending_signal()) rl_callback_read_char();
  bool suspended = rl_pending_signal() == SIGTSTP;
  rl_check_signals();
  if (suspended) rl_forced_update_display();
}

/* read(prompt, complete) gives the line, false after Ctrl-C, or nil at the end of the input.
 * complete(text before the cursor) gives the text to insert, the list of choices, and if the text
 * replaces some bytes, their number. */
static int read_line(lua_State *L) {
  reader = L;
  finished = false;
  rl_callback_handler_install(luaL_checkstring(L, 1), on_line);
  while (!finished && !take_interrupt()) handle_next_event();
  if (finished) {
    lua_pushstring(L, entered);
    free(entered);
  } else {
    abandon_line();
    lua_pushboolean(L, false);
  }
  return 1;
}

static int remember(lua_State *L) {
  add_history(luaL_checkstring(L, 1));
  return 0;
}

/* The names in a folder, with a slash after those of folders. None if it cannot be read. */
static int list_folder(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  lua_newtable(L);
  DIR *folder = opendir(path);
  if (!folder) return 1;
  int count = 0;
  for (const struct dirent *entry; (entry = readdir(folder));) {
    struct stat file;
    bool inner = fstatat(dirfd(folder), entry->d_name, &file, 0) == 0 && S_ISDIR(file.st_mode);
    lua_pushfstring(L, "%s%s", entry->d_name, inner ? "/" : "");
    lua_rawseti(L, -2, ++count);
  }
  closedir(folder);
  return 1;
}

static int make_private_folder(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  return luaL_fileresult(L, mkdir(path, S_IRWXU) == 0, path);
}

int open_editor(lua_State *L) {
  static const luaL_Reg functions[] = {{"read", read_line},
                                       {"remember", remember},
                                       {"list_folder", list_folder},
                                       {"make_private_folder", make_private_folder},
                                       {NULL, NULL}};
  rl_readline_name = "covary";
  rl_change_environment = 0;
  rl_persistent_signal_handlers = 1; /* restores the terminal on Ctrl-Z and SIGTERM */
  /* An inputrc may choose either way of editing. */
  rl_bind_key_in_map('\t', on_tab, emacs_standard_keymap);
  rl_bind_key_in_map('\t', on_tab, vi_insertion_keymap);
  luaL_newlib(L, functions);
  return 1;
}
