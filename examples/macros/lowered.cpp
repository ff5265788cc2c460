/// A model of generators that are lowered by hand: a struct, an enum of states and a resume method.
#include "../announce.h"

namespace series
{

struct Range {
    enum class State { AtStart, InLoop, Done } state = State::AtStart;
    int stop, step, i = 0;

    Range(int stop, int step) : stop(stop), step(step) {}

    int resume()
    {
        switch (state) {
        case State::AtStart:
            for (i = 0; i < stop; i += step) {
                state = State::InLoop;
                return i; // @Range
            case State::InLoop:;
            }
            state = State::Done;
        case State::Done:;
        }
        return 0;
    }
};

struct Squares {
    enum { AtStart, InLoop, Done } state = AtStart;
    Range source;
    int root = 0;

    explicit Squares(int stop) : source(stop, 2) {}

    int resume()
    {
        root = source.resume();
        state = source.state == Range::State::Done ? Done : InLoop;
        return root * root; // @Squares
    }
};

Squares all[] = {Squares(10), Squares(1), Squares(4)};

} // namespace series

int main()
{
    for (int pulls = 3; pulls--;)
        printf("square %d\n", series::all[0].resume());
    do
        series::all[1].resume();
    while (series::all[1].state != series::Squares::Done);
    announce();
    pause();
}
