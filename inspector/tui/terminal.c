#define NCURSES_WIDECHAR 1

#include "terminal.h"

#include <curses.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { ESCAPE_DELAY_MS = 25, OWN = -1, REDRAW = 'L' & 0x1f };

struct paint {
    short text, ground;
    attr_t attributes;
};

/// Text keeps to the terminal's own first colours, so that it suits a light theme and a dark one.
static const struct {
    struct paint basic;
    attr_t without_colour;
    struct paint rich; ///< where there are 256 colours, unless it is zero
} inks[ASCOPE_INK_COUNT] = {
    [ASCOPE_INK_PLAIN] = {{OWN, OWN}},
    [ASCOPE_INK_QUIET] = {{OWN, OWN, A_DIM}, A_NORMAL, {244, OWN}},
    [ASCOPE_INK_STRONG] = {{OWN, OWN, A_BOLD}, A_BOLD},
    [ASCOPE_INK_FUNCTION] = {{COLOR_CYAN, OWN}},
    [ASCOPE_INK_WAIT] = {{COLOR_MAGENTA, OWN}},
    [ASCOPE_INK_GOOD] = {{COLOR_GREEN, OWN}},
    [ASCOPE_INK_CAUTION] = {{COLOR_YELLOW, OWN}},
    [ASCOPE_INK_ALERT] = {{COLOR_RED, OWN, A_BOLD}, A_BOLD},
    [ASCOPE_INK_KEY] = {{COLOR_CYAN, OWN, A_BOLD}, A_BOLD},
    [ASCOPE_INK_TAB] = {{COLOR_BLACK, COLOR_CYAN}, A_REVERSE, {16, 73, A_BOLD}},
    [ASCOPE_INK_HEADING] = {{OWN, OWN, A_UNDERLINE}, A_UNDERLINE, {252, 237}},
    [ASCOPE_INK_SELECTED] = {{COLOR_WHITE, COLOR_BLUE, A_BOLD}, A_REVERSE, {231, 25}},
    [ASCOPE_INK_SELECTED_ELSEWHERE] = {{COLOR_BLACK, COLOR_WHITE}, A_BOLD, {231, 240}},
    [ASCOPE_INK_ALERT_BAR] = {{COLOR_WHITE, COLOR_RED, A_BOLD},
                              A_REVERSE | A_BOLD,
                              {231, 124, A_BOLD}},
    [ASCOPE_INK_CAUTION_BAR] = {{COLOR_BLACK, COLOR_YELLOW}, A_REVERSE, {16, 179}},
    [ASCOPE_INK_LIBRARY_FLAME] = {{COLOR_BLACK, COLOR_WHITE}, A_UNDERLINE, {16, 248}},
    [ASCOPE_INK_FLAME] = {{COLOR_BLACK, COLOR_YELLOW}, A_UNDERLINE, {16, 215}},
    [ASCOPE_INK_FLAME + 1] = {{COLOR_BLACK, COLOR_RED}, A_UNDERLINE, {16, 209}},
    [ASCOPE_INK_FLAME + 2] = {{COLOR_BLACK, COLOR_YELLOW}, A_UNDERLINE, {16, 221}},
    [ASCOPE_INK_FLAME + 3] = {{COLOR_BLACK, COLOR_GREEN}, A_UNDERLINE, {16, 173}},
};

static SCREEN *curses;
static attr_t attributes[ASCOPE_INK_COUNT];
static bool is_coloured;

static void close_terminal(void)
{
    if (!isendwin())
        endwin();
    delscreen(curses);
}

static bool open_terminal(bool has_colour)
{
    // Else LINES and COLUMNS in the environment would outlast a resize.
    use_tioctl(true);
    if (!(curses = newterm(NULL, stdout, stdin)))
        return false;
    if (!tigetstr("cup")) {
        close_terminal();
        return false;
    }
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    mouseinterval(0);
    mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    is_coloured = has_colour && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (int i = 0; i < ASCOPE_INK_COUNT; i++) {
        struct paint paint = COLORS == 256 && inks[i].rich.text ? inks[i].rich : inks[i].basic;
        attributes[i] = is_coloured ? paint.attributes : inks[i].without_colour;
        if (is_coloured && i)
            init_pair((short)i, paint.text, paint.ground);
    }
    return true;
}

static void release(void)
{
    endwin();
}

static void measure(int *width, int *height)
{
    struct winsize size;
    if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && is_term_resized(size.ws_row, size.ws_col)) {
        resize_term(size.ws_row, size.ws_col);
        clearok(curscr, true);
    }
    getmaxyx(stdscr, *height, *width);
}

static void draw(const struct ascope_screen *screen)
{
    erase();
    const struct ascope_cell *cell = screen->cells;
    for (int y = 0; y < screen->height; y++) {
        for (int x = 0; x < screen->width; x++, cell++) {
            if (!cell->character || (cell->character == ' ' && !cell->ink))
                continue;
            const wchar_t text[] = {(wchar_t)cell->character, (wchar_t)cell->accent, 0};
            cchar_t painted;
            setcchar(&painted, text, attributes[cell->ink], (short)(is_coloured ? cell->ink : 0),
                     NULL);
            mvadd_wch(y, x, &painted);
        }
    }
    refresh();
}

/// These three give 0 for what the browser has no use for.
static struct ascope_input read_mouse(void)
{
    // A tap's press and release arrive together, and are then queued behind one key.
    struct ascope_input input = {0};
    for (MEVENT event; getmouse(&event) == OK;) {
        uint32_t key = event.bstate & BUTTON1_PRESSED   ? ASCOPE_KEY_CLICK
                       : event.bstate & BUTTON4_PRESSED ? ASCOPE_KEY_WHEEL_UP
                       : event.bstate & BUTTON5_PRESSED ? ASCOPE_KEY_WHEEL_DOWN
                                                        : 0;
        if (key && !input.key)
            input = (struct ascope_input){key, event.x, event.y};
    }
    return input;
}

static uint32_t name_key(wint_t code)
{
    static const uint32_t keys[][2] = {
        {KEY_UP, ASCOPE_KEY_UP},         {KEY_DOWN, ASCOPE_KEY_DOWN},
        {KEY_LEFT, ASCOPE_KEY_LEFT},     {KEY_RIGHT, ASCOPE_KEY_RIGHT},
        {KEY_PPAGE, ASCOPE_KEY_PAGE_UP}, {KEY_NPAGE, ASCOPE_KEY_PAGE_DOWN},
        {KEY_HOME, ASCOPE_KEY_HOME},     {KEY_END, ASCOPE_KEY_END},
        {KEY_BTAB, ASCOPE_KEY_BACK_TAB}, {KEY_BACKSPACE, ASCOPE_KEY_BACKSPACE},
        {KEY_ENTER, ASCOPE_KEY_ENTER},   {KEY_F(1), '?'},
    };
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (keys[i][0] == code)
            return keys[i][1];
    return 0;
}

/// A sequence that the terminal's description lacks must not pass for the keys that it is made of.
static uint32_t read_after_escape(void)
{
    static const uint32_t arrows[] = {ASCOPE_KEY_UP, ASCOPE_KEY_DOWN, ASCOPE_KEY_RIGHT,
                                      ASCOPE_KEY_LEFT};
    int byte = getch();
    if (byte != '[' && byte != 'O') {
        if (byte != ERR)
            ungetch(byte);
        return ASCOPE_KEY_ESCAPE;
    }
    do
        byte = getch();
    while (byte >= ' ' && byte < '@');
    return byte >= 'A' && byte <= 'D' ? arrows[byte - 'A'] : 0;
}

static bool read_input(struct ascope_input *input)
{
    do {
        wint_t code;
        int kind = get_wch(&code);
        if (kind == ERR)
            return false;
        if (kind == KEY_CODE_YES)
            *input = code == KEY_MOUSE ? read_mouse() : (struct ascope_input){name_key(code)};
        else if (code == ASCOPE_KEY_ESCAPE)
            *input = (struct ascope_input){read_after_escape()};
        else
            *input = (struct ascope_input){code == '\b' ? ASCOPE_KEY_BACKSPACE : code};
        if (input->key == REDRAW)
            clearok(curscr, true);
    } while (!input->key);
    return true;
}

__attribute__((visibility("default"))) const struct terminal ascope_terminal = {
    open_terminal, release, close_terminal, measure, draw, read_input};
